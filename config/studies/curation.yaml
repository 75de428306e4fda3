format_version: 1
question: Does a mixed data set, curated toward the best H_G, train better than a random subset?
x: keep
lines: subset
grid:
  task: stack
  detour: 0/0 + 0.05/0 + 0.15/0
  # 3.1 is the H_G of 0.05/0, the paper's best setting for 100 demonstrations, in the tool frame.
  # It also lies on the flat top of our diversity study at that size.
  subset: [random, 3.1, lowest]
  init: scratch
  seed: [101, 102, 103]
  trials: 50
  evaluation_seed: 201
scales:
  small: {episodes: 150, keep: 50, steps: 3000}
  paper: {episodes: 600, keep: [100, 200], preset: paper, image_size: 480, steps: 100000}
