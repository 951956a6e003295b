# After examples/quota, this pod is 1m too large.
apiVersion: v1
kind: Pod
metadata:
  name: one-too-many
  namespace: team
spec:
  containers:
    - name: main
      command: [sleep, "600"]
      resources:
        limits: {cpu: 11m, memory: 10Mi}
