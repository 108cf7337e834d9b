# Not run. One Ollama, on its pod's loopback, so that learners reach it only through the queue.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: class-model
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: class-model
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app: class-model
  template:
    metadata:
      labels:
        app: class-model
    spec:
      automountServiceAccountToken: false
      containers:
        - name: ollama
          image: ollama/ollama:0.24.0
          env:
            - { name: OLLAMA_HOST, value: "127.0.0.1:11434" }
            - { name: OLLAMA_KEEP_ALIVE, value: 8h }
            - { name: OLLAMA_NO_CLOUD, value: "1" }
          resources:
            requests: { cpu: "4", memory: 12Gi }
            # limits: { nvidia.com/gpu: 1 }
          volumeMounts:
            - { name: models, mountPath: /root/.ollama }
        - name: queue
          image: REPLACE # The learners' image.
          command: [python, -m, contextlab.classroom.hub_queue]
          args: [--host=0.0.0.0, --port=11435, "--upstream=http://127.0.0.1:11434"]
          resources:
            requests: { cpu: 100m, memory: 256Mi }
      volumes:
        - name: models
          persistentVolumeClaim:
            claimName: class-model
---
apiVersion: v1
kind: Service
metadata:
  name: class-model
spec:
  selector:
    app: class-model
  ports:
    - port: 11435
