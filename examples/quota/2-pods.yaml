# Together they take 90m of the quota's 100m. With no image, a container runs the host's programs.
apiVersion: v1
kind: Pod
metadata:
  name: sensor
  namespace: team
spec:
  containers:
    - name: main
      command: [sleep, "600"]
      resources:
        limits: {cpu: 50m, memory: 30Mi}
---
apiVersion: v1
kind: Pod
metadata:
  name: uploader
  namespace: team
spec:
  containers:
    - name: main
      command: [sleep, "600"]
      resources:
        limits: {cpu: 40m, memory: 40Mi}
