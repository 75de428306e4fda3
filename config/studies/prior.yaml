format_version: 1
question: With 20 demonstrations, does geometric pretraining make ACT succeed after fewer steps?
x: steps
lines: init
grid:
  robot: ur5e
  task: [pick, place, push, pile, door]
  episodes: 20
  init: [scratch, prior]
  steps: [250, 750, 2000]
  seed: [101, 102, 103]
  trials: 50
  evaluation_seed: 201
scales:
  small:
    - {}
    - {robot: [xarm7, gen3], seed: 101}
  paper:
    robot: [ur5e, xarm7, gen3]
    preset: paper
    image_size: 480
    steps: [750, 1500, 2250, 3000] # about 250 to 1,000 epochs of 20 demonstrations
