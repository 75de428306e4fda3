format_version: 1
question: Does our H_G order the paper's seven settings as its Table I does, and how soon does it settle?
kind: measure
grid:
  detour: [0/0, 0.05/1, 0.01/0, 0.1/1, 0.03/0, 0.05/0, 0.1/0]
scales:
  small: {episodes: 200, seed: 101}
  paper: {episodes: 1100, seed: [101, 102, 103]}
