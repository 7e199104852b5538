schema_version: 1
gpus:
  h100_sxm:
    source: made-up figures
    figures:
      - {id: memory.read, value: 3000 GB/s}
      - {id: memory.h2d, host_memory: pinned, value: 40.5 GB/s, advisory: true}
      - {id: gemm.bf16, timing: sustained, sparsity: dense, value: 700 TFLOP/s}
