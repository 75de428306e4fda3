format_version: 1
question: Does success at stacking rise and then fall with H_G, and does more data move the peak left?
x: detour
lines: episodes
grid:
  task: stack
  detour: [0/0, 0.03/0, 0.05/0, 0.1/0, 0.15/0]
  init: scratch
  seed: [101, 102, 103]
  trials: 50
  evaluation_seed: 201
scales:
  small: {episodes: [30, 100], steps: 3000}
  paper:
    detour: [0/0, 0.05/1, 0.01/0, 0.1/1, 0.03/0, 0.05/0, 0.1/0]
    episodes: [100, 200, 500, 1000]
    preset: paper
    image_size: 480
    steps: 100000
