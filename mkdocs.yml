site_name: bayeslm
site_dir: build/site
strict: true
use_directory_urls: false
validation:
  anchors: warn

# tools/manual.py drops a listed page that does not exist, and adds one that is not listed.
nav:
  - Start: [index.md, tutorial.md]
  - Learn: [course.md, mathematics.md, glossary.md]
  - Declare: [data.md, large-data.md, formulas.md, models.md, families.md, groups.md, sparsity.md]
  - Fit: [map.md, penalty.md, sampling.md]
  - Use: [effects.md, prediction.md, checking.md, comparing.md, report.md, saving.md, cli.md]
  - Reference: [api.md, samplers.md, speed.md, development.md]

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer]
extra_css: [tools/math.css]

hooks: [tools/manual.py]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - pymdownx.arithmatex: {generic: true}
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
