format_version: 1
question: Which parts of the prior matter, and does pretraining in the same environment do better?
x: steps
lines: init
grid:
  task: [pick, place, push, pile, door]
  episodes: 20
  init: [prior, scratch, same_environment, black, random_motion, no_hand, spheres]
  trials: 50
  evaluation_seed: 201
scales:
  small: {steps: 750, seed: 101}
  paper:
    robot: [ur5e, xarm7, gen3]
    preset: paper
    image_size: 480
    steps: [750, 1500, 2250, 3000]
    seed: [101, 102, 103]
