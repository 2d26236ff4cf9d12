apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: speechmarkers
spec:
  rayVersion: "2.61.0"
  # KubeRay makes a Secret with the cluster's name, and gives its `auth_token` to every Ray container.
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    # Pools are planned for the largest cluster that the autoscaler says it may make.
    version: v2
    # A new worker pulls the image and loads its models, so one is not given up at the first lull.
    idleTimeoutSeconds: 300
  headGroupSpec:
    rayStartParams:
      # A model on the head could take the cluster down with it.
      num-cpus: "0"
      dashboard-host: 0.0.0.0
    template:
      spec:
        securityContext:
          runAsNonRoot: true
          runAsUser: 1000
          runAsGroup: 1000
        containers:
          - name: ray-head
            # The workers' image: Python, Ray and the models' revisions must be the same on every node.
            image: registry.example.org/speechmarkers-gpu:0.1.0
            envFrom:
              - secretRef:
                  name: speechmarkers-s3
            resources:
              requests: { cpu: "4", memory: 16Gi }
              limits: { cpu: "4", memory: 16Gi }
  workerGroupSpecs:
    - groupName: gpu
      replicas: 1
      minReplicas: 1
      maxReplicas: 8
      rayStartParams: {}
      template:
        spec:
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
          tolerations:
            - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
          containers:
            - name: ray-worker
              image: registry.example.org/speechmarkers-gpu:0.1.0
              envFrom:
                - secretRef:
                    name: speechmarkers-s3
              resources:
                # The disk holds a nameless copy of each recording while it is being read.
                requests: { cpu: "7", memory: 28Gi, ephemeral-storage: 40Gi, nvidia.com/gpu: "1" }
                limits: { cpu: "7", memory: 28Gi, nvidia.com/gpu: "1" }
