format_version: 1
question: Does geometric pretraining move the best H_G for stacking to the left?
x: detour
lines: init
grid:
  task: stack
  detour: [0/0, 0.03/0, 0.05/0, 0.1/0, 0.15/0]
  init: [scratch, prior]
  seed: [101, 102, 103]
  trials: 50
  evaluation_seed: 201
scales:
  small: {episodes: 30, steps: 3000}
  paper: {episodes: 100, preset: paper, image_size: 480, steps: 100000}
