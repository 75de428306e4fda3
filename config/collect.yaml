# Parameters for collect.launch.py and the demo. Launch arguments override them.
collector:
  ros__parameters:
    dataset: dataset
    operator: ""
    auto: false
monitor:
  ros__parameters:
    output: stdout
