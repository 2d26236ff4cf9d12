apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: speechmarkers-analyze
spec:
  # The cluster of cluster.yaml, with its token and its S3 credentials.
  clusterSelector:
    ray.io/cluster: speechmarkers
  submissionMode: K8sJobMode
  entrypoint: speechmarkers analyze s3://my-bucket/recordings --out s3://my-bucket/run --preset small
