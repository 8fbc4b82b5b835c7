# The English edition. booktools.build derives the Chinese one's settings from this file.
title: The Transformer Encoder, Verified
author: ""
exclude_patterns: [".*"]  # or Sphinx walks into .venv

execute:
  execute_notebooks: cache  # booktools.site.execution says when an entry may be used
  raise_on_error: true
  show_tb: true
  stderr_output: remove  # download progress, which a second build would not have
  run_in_temp: true
  timeout: 600

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath]

latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions:
    booktools.site: .
  config:
    # Jupyter Book's own list less Thebe and intersphinx, which ask other hosts, and sphinx_design.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx_book_theme
      - sphinx_exercise
      - booktools.site
      - booktools.search.page
      - booktools.playground
      - booktools.explore.page
      - booktools.web.licences
    language: en
    # With a URL here or in BOOK_REPOSITORY_URL, pages link to their source and to Colab.
    book_repository_url: ""
    include_patterns: ["book/en/*.md"]
    html_static_path: [book/_static]
    html_css_files: [book.css, claims.css, wide.css, print.css]
    html_js_files: [[drawers.js, {defer: defer}], [wide.js, {defer: defer}], [paper.js, {defer: defer}]]
    html_favicon: book/_static/favicon.svg
    html_copy_source: false
    html_use_index: false
    html_domain_indices: false
    add_module_names: false
    python_maximum_signature_line_length: 70
    nb_merge_streams: true
    html_theme_options:
      navbar_persistent: []
      use_download_button: false
      use_fullscreen_button: false
      article_header_end: [page-links.html, article-header-buttons.html]
      footer_content_items: []
      pygments_light_style: a11y-light
      pygments_dark_style: github-dark
