probdyn_controllers::sensor:
  joints:
    type: string_array
    read_only: true
    description: >-
      The joints to read, in any order. They must be the model's.
    validation:
      not_empty<>: null
      unique<>: null
  frame:
    type: string
    default_value: ""
    read_only: true
    description: >-
      The link at whose origin and in whose axes the wrench is given. Empty: the model's `tool_link`.
  snapshot:
    type: string
    default_value: ""
    read_only: true
    description: >-
      A file from `probdyn export --format snapshot` to start from. Empty: wait for the topic.
  snapshot_topic:
    type: string
    default_value: probdyn/snapshot
    read_only: true
    description: >-
      The estimator's snapshots. Empty: the file alone is used.
  followed_topic:
    type: string
    default_value: probdyn/followed
    read_only: true
    description: >-
      Where the estimator is told that a controller follows the sensor.
    validation:
      not_empty<>: null
  controller_manager:
    type: string
    default_value: controller_manager
    read_only: true
    description: >-
      That node's name. If it does not answer, the sensor counts as followed.
    validation:
      not_empty<>: null
  has_velocity:
    type: bool
    default_value: true
    read_only: true
    description: >-
      Use the hardware's velocity, if it has one. Otherwise the position's differences stand in.
  state_timeout:
    type: double
    default_value: 0.05
    read_only: true
    description: >-
      After this many seconds without a believable state, the sensor stops.
    validation:
      bounds<>: [0.001, 5.0]
