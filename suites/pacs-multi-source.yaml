name: pacs-multi-source
description: PACS from three domains to the fourth, with 0 and 3 shots.
extends: pacs
tasks:
  - cartoon + photo + sketch -> art-painting
  - art-painting + photo + sketch -> cartoon
  - art-painting + cartoon + sketch -> photo
  - art-painting + cartoon + photo -> sketch
