# One H100 SXM, in a few minutes. For another GPU, change `gpu` and run `assay lint`: most limits follow the datasheet.
format: 1
name: Single H100

cluster:
  gpu: h100_sxm
  nodes: 1
  gpus_per_node: 1

burn:
  duration: 30 s

stages:
  - name: As delivered
    criteria:
      - {id: power-limit, metric: gpu.power_limit, require: ">= 100% of TDP"}
      - {id: ecc, metric: gpu.ecc_uncorrected, require: zero}
      - {id: remaps-failed, metric: gpu.row_remap_failed, require: zero}

  - name: Memory
    criteria:
      - {id: memory-read, metric: memory.read, require: ">= 88% of datasheet"}
      - {id: memory-copy, metric: memory.copy, require: ">= 82% of datasheet"}
      - {id: host-link, metric: memory.h2d, require: ">= 32 GB/s"}

  - name: Compute
    criteria:
      - {id: tensor-bf16, metric: tensor.bf16, conditions: {timing: sustained}, require: ">= 80% of datasheet"}
      - {id: gemm-bf16, metric: gemm.bf16, conditions: {timing: sustained}, require: ">= 63% of datasheet"}
      - {id: gemm-fp8, metric: gemm.fp8, conditions: {timing: sustained}, require: ">= 60% of datasheet"}

  - name: Burn-in
    criteria:
      - {id: burn-length, metric: burn.duration, require: 30 s}
      - {id: burn-errors, metric: burn.errors, require: zero}
      - {id: burn-power, metric: burn.power, require: ">= 85% of TDP"}
      - {id: burn-throttled, metric: burn.throttled, require: "<= 1%"}
      - {id: xids, title: Hardware Xids, metric: faults.xid, conditions: {xids: hardware}, require: zero}
