# A torch.distributed all-reduce across three members, each of which prints 1 + 2 + 3.
# Each node needs: apt install python3-torch
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: allreduce
spec:
  plugins:
    pytorch: ["--master=master", "--worker=worker"]
  policies:
    - event: PodFailed
      action: RestartJob
  tasks:
    - name: master
      replicas: 1
      template: &member
        spec:
          restartPolicy: Never
          containers:
            - name: torch
              command:
                - /usr/bin/python3
                - -uc
                - |
                  import torch
                  import torch.distributed as dist
                  dist.init_process_group("gloo")
                  total = torch.tensor([dist.get_rank() + 1])
                  dist.all_reduce(total)
                  print(f"rank {dist.get_rank()} of {dist.get_world_size()}: sum {total.item()}")
                  dist.barrier()
              resources:
                requests: {cpu: 1}
    - name: worker
      replicas: 2
      template: *member
