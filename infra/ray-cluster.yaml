# For `ray up`, on AWS. docs/operating.md says what to replace.
cluster_name: speechmarkers
max_workers: 8
idle_timeout_minutes: 5
# `ray up` makes a token, keeps it in ~/.ray/auth_token, and gives it to every node.
auth_mode: token

provider:
  type: aws
  region: eu-west-1
  # A stopped node keeps its disk, and what a job left on it.
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: registry.example.org/speechmarkers-gpu:0.1.0
  container_name: speechmarkers
  run_options: ["--ulimit nofile=65536:65536"]
  worker_run_options: ["--gpus all"]

head_node_type: head
available_node_types:
  head:
    # A model on the head could take the cluster down with it.
    resources: { CPU: 0 }
    node_config:
      InstanceType: m6i.xlarge
      ImageId: &machine ami-replace-me
      IamInstanceProfile: { Name: speechmarkers-head }
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: { VolumeSize: 200, VolumeType: gp3, Encrypted: true }
  gpu:
    min_workers: 1
    max_workers: 8
    resources: { CPU: 8, GPU: 1 }
    node_config:
      InstanceType: g6.2xlarge
      ImageId: *machine
      IamInstanceProfile: { Name: speechmarkers-worker }
      BlockDeviceMappings: *disk

# The image has everything. Ray's own defaults here would install packages over it.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# The dashboard stays on loopback, where `ray dashboard` reaches it through SSH.
head_start_ray_commands:
  - ray stop
  - >-
    ray start --head --num-cpus=0 --port=6379 --object-manager-port=8076 --dashboard-host=127.0.0.1
    --autoscaling-config=~/ray_bootstrap_config.yaml --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
