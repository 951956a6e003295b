# A namespace whose pods may have a tenth of a CPU between them.
apiVersion: v1
kind: Namespace
metadata:
  name: team
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: team-quota
  namespace: team
spec:
  hard:
    limits.cpu: 100m
    limits.memory: 100Mi
