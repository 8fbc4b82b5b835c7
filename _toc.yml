# The English edition. booktools.build derives the Chinese one's contents from this file.
format: jb-book
root: book/en/index
parts:
  - caption: Start here
    chapters:
      - file: book/en/tour
      - file: book/en/explore
  - caption: "Part I: Inside a block"
    numbered: 2
    chapters:
      - file: book/en/encoder-stack
      - file: book/en/embeddings
      - file: book/en/attention-idea
      - file: book/en/attention-steps
      - file: book/en/scaling
      - file: book/en/attention-matrix
      - file: book/en/multi-head
      - file: book/en/positional-encoding
      - file: book/en/shift-is-rotation
      - file: book/en/residual
      - file: book/en/layer-norm
      - file: book/en/feed-forward
  - caption: "Part II: The encoder at work"
    numbered: 2
    chapters:
      - file: book/en/whole-encoder
      - file: book/en/detr
      - file: book/en/ablations
      - file: book/en/check-your-own
  - caption: "Part III: What comes next"
    numbered: 2
    chapters:
      - file: book/en/using
      - file: book/en/decoder
      - file: book/en/since-2017
  - caption: Appendices
    chapters:
      - file: book/en/questions
      - file: book/en/ledger
      - file: book/en/trust
      - file: book/en/notation
      - file: book/en/glossary
      - file: book/en/teaching
      - file: book/en/api
