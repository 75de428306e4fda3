format_version: 1
question: On a task that is easy to learn, does diversity only do harm?
x: detour
lines: episodes
grid:
  task: pick
  detour: [0/0, 0.03/0, 0.05/0, 0.1/0, 0.15/0]
  init: scratch
  seed: [101, 102, 103]
  trials: 50
  evaluation_seed: 201
scales:
  small: {episodes: 30, steps: 2000}
  paper: {episodes: [100, 1000], preset: paper, image_size: 480, steps: 100000}
