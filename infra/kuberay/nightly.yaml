# A plain CronJob, since KubeRay's RayCronJob can't forbid overlap.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: speechmarkers-rescore
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  # The pod waits for its Ray job, so a night is skipped while the last one is still at work.
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  jobTemplate:
    spec:
      # One failed recording fails the job. The next night tries it again.
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
          containers:
            - name: submit
              image: registry.example.org/speechmarkers-gpu:0.1.0
              command: [ray, job, submit, --address, "http://speechmarkers-head-svc:8265", --]
              args:
                - speechmarkers
                - rescore
                - s3://my-bucket/run
                - --norms
                - s3://my-bucket/norms.json
                - --model
                - s3://my-bucket/model
              env:
                - name: RAY_AUTH_MODE
                  value: token
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: { name: speechmarkers, key: auth_token }
              resources:
                requests: { cpu: 250m, memory: 512Mi }
                limits: { memory: 1Gi }
