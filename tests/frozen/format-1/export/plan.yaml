format: 1
name: Two small nodes
cluster: {gpu: h100_sxm, nodes: 2, gpus_per_node: 2}
burn: {duration: 100 s}
stages:
  - name: Fabric
    criteria:
      - {id: all-reduce, metric: nccl.all_reduce, conditions: {size: 4 KiB}, require: ">= 50 GB/s"}
  - name: Each GPU
    criteria:
      - {id: memory, metric: memory.read, require: ">= 88% of datasheet"}
      - {id: gemm, metric: gemm.bf16, conditions: {timing: sustained}, require: ">= 900 TFLOP/s"}
