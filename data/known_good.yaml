# What healthy GPUs deliver. A measured figure warns at 5% under these, and fails at 10% under.
# A figure covers every headline record with its id whose conditions include those given here.
# An advisory figure depends on the host as well as the GPU, so it can warn but never fails.
# Sustained figures are work over time once power has settled. One that is not listed is judged by physics.
schema_version: 1
gpus:
  h100_sxm:
    source: >-
      H100 SXM 80 GB cards at 700 W, driver 580. Memory: BabelStream, nvbandwidth, PyTorch 2.11 and plain CUDA kernels,
      and assay for L2. Arithmetic: the lowest run on a healthy H100 SXM or H200, which have the same die.
    figures:
      - {id: memory.read, value: 3205 GB/s}
      - {id: memory.write, value: 3291 GB/s}
      - {id: memory.copy, value: 2997 GB/s}
      - {id: memory.triad, value: 3035 GB/s}
      - {id: memory.memcpy, value: 3027 GB/s}
      - {id: memory.l2, value: 7936 GB/s}
      - {id: memory.h2d, host_memory: pinned, value: 43.8 GB/s, advisory: true}
      - {id: memory.d2h, host_memory: pinned, value: 48.0 GB/s, advisory: true}
      - {id: vector.fp32, value: 65.1 TFLOP/s}
      - {id: vector.fp64, value: 33.0 TFLOP/s}
      - {id: vector.fp16, value: 130.6 TFLOP/s}
      - {id: vector.int32, value: 33.2 TOP/s}
      - {id: load.clock, instruction: wgmma, value: 1530 MHz}
      - {id: tensor.bf16, timing: burst, sparsity: dense, value: 908 TFLOP/s}
      - {id: tensor.bf16, timing: sustained, sparsity: dense, value: 848 TFLOP/s}
      - {id: tensor.bf16, timing: burst, sparsity: sparse, value: 1641 TFLOP/s}
      - {id: tensor.fp16, timing: burst, sparsity: dense, value: 865 TFLOP/s}
      - {id: tensor.fp16, timing: sustained, sparsity: dense, value: 819 TFLOP/s}
      - {id: tensor.fp16, timing: burst, sparsity: sparse, value: 1569 TFLOP/s}
      - {id: tensor.tf32, timing: burst, sparsity: dense, value: 477 TFLOP/s}
      - {id: tensor.tf32, timing: sustained, sparsity: dense, value: 451 TFLOP/s}
      - {id: tensor.tf32, timing: burst, sparsity: sparse, value: 914 TFLOP/s}
      - {id: tensor.fp8, timing: burst, sparsity: dense, value: 1758 TFLOP/s}
      - {id: tensor.fp8, timing: sustained, sparsity: dense, value: 1648 TFLOP/s}
      - {id: tensor.fp8, timing: burst, sparsity: sparse, value: 3086 TFLOP/s}
      - {id: tensor.int8, timing: burst, sparsity: dense, value: 1923 TOP/s}
      - {id: tensor.int8, timing: sustained, sparsity: dense, value: 1873 TOP/s}
      - {id: tensor.int8, timing: burst, sparsity: sparse, value: 3430 TOP/s}
      - {id: gemm.bf16, timing: burst, value: 806 TFLOP/s}
      - {id: gemm.bf16, timing: sustained, value: 706 TFLOP/s}
      - {id: gemm.fp16, timing: burst, value: 775 TFLOP/s}
      - {id: gemm.fp16, timing: sustained, value: 685 TFLOP/s}
      - {id: gemm.tf32, timing: burst, value: 424 TFLOP/s}
      - {id: gemm.tf32, timing: sustained, value: 373 TFLOP/s}
      - {id: gemm.fp8, timing: burst, value: 1574 TFLOP/s}
      - {id: gemm.fp8, timing: sustained, value: 1365 TFLOP/s}
      - {id: gemm.fp8_e5m2, timing: burst, value: 1650 TFLOP/s}
      - {id: gemm.fp8_e5m2, timing: sustained, value: 1380 TFLOP/s}
      - {id: gemm.int8, timing: burst, value: 1679 TOP/s}
      - {id: gemm.int8, timing: sustained, value: 1411 TOP/s}

  h200_sxm:
    source: >-
      H200 SXM cards at 700 W, driver 580. Memory: BabelStream, nvbandwidth, PyTorch 2.11 and plain CUDA kernels,
      and assay for L2 and for the slowest read of four cards. Arithmetic: the lowest run on a healthy H100 SXM or H200, which have the same die.
    figures:
      - {id: memory.read, value: 4611 GB/s}
      - {id: memory.write, value: 4683 GB/s}
      - {id: memory.copy, value: 4285 GB/s}
      - {id: memory.triad, value: 4398 GB/s}
      - {id: memory.memcpy, value: 4285 GB/s}
      - {id: memory.l2, value: 9406 GB/s}
      - {id: memory.h2d, host_memory: pinned, value: 43.8 GB/s, advisory: true}
      - {id: memory.d2h, host_memory: pinned, value: 48.0 GB/s, advisory: true}
      - {id: vector.fp32, value: 65.1 TFLOP/s}
      - {id: vector.fp64, value: 33.0 TFLOP/s}
      - {id: vector.fp16, value: 130.6 TFLOP/s}
      - {id: vector.int32, value: 33.2 TOP/s}
      - {id: load.clock, instruction: wgmma, value: 1530 MHz}
      - {id: tensor.bf16, timing: burst, sparsity: dense, value: 908 TFLOP/s}
      - {id: tensor.bf16, timing: sustained, sparsity: dense, value: 848 TFLOP/s}
      - {id: tensor.bf16, timing: burst, sparsity: sparse, value: 1641 TFLOP/s}
      - {id: tensor.fp16, timing: burst, sparsity: dense, value: 865 TFLOP/s}
      - {id: tensor.fp16, timing: sustained, sparsity: dense, value: 819 TFLOP/s}
      - {id: tensor.fp16, timing: burst, sparsity: sparse, value: 1569 TFLOP/s}
      - {id: tensor.tf32, timing: burst, sparsity: dense, value: 477 TFLOP/s}
      - {id: tensor.tf32, timing: sustained, sparsity: dense, value: 451 TFLOP/s}
      - {id: tensor.tf32, timing: burst, sparsity: sparse, value: 914 TFLOP/s}
      - {id: tensor.fp8, timing: burst, sparsity: dense, value: 1758 TFLOP/s}
      - {id: tensor.fp8, timing: sustained, sparsity: dense, value: 1648 TFLOP/s}
      - {id: tensor.fp8, timing: burst, sparsity: sparse, value: 3086 TFLOP/s}
      - {id: tensor.int8, timing: burst, sparsity: dense, value: 1923 TOP/s}
      - {id: tensor.int8, timing: sustained, sparsity: dense, value: 1873 TOP/s}
      - {id: tensor.int8, timing: burst, sparsity: sparse, value: 3430 TOP/s}
      - {id: gemm.bf16, timing: burst, value: 806 TFLOP/s}
      - {id: gemm.bf16, timing: sustained, value: 706 TFLOP/s}
      - {id: gemm.fp16, timing: burst, value: 775 TFLOP/s}
      - {id: gemm.fp16, timing: sustained, value: 685 TFLOP/s}
      - {id: gemm.tf32, timing: burst, value: 424 TFLOP/s}
      - {id: gemm.tf32, timing: sustained, value: 373 TFLOP/s}
      - {id: gemm.fp8, timing: burst, value: 1574 TFLOP/s}
      - {id: gemm.fp8, timing: sustained, value: 1365 TFLOP/s}
      - {id: gemm.fp8_e5m2, timing: burst, value: 1650 TFLOP/s}
      - {id: gemm.fp8_e5m2, timing: sustained, value: 1380 TFLOP/s}
      - {id: gemm.int8, timing: burst, value: 1679 TOP/s}
      - {id: gemm.int8, timing: sustained, value: 1411 TOP/s}

  gb10:
    source: >-
      One DGX Spark as published by github.com/sxuff/gb10-dissection, with its own kernels and cuBLAS.
      assay has not been run on this GPU, so figures that depend much on the kernel are advisory.
    figures:
      - {id: memory.read, value: 236.6 GB/s}
      - {id: memory.write, value: 195.4 GB/s, advisory: true}
      - {id: memory.copy, value: 216.0 GB/s, advisory: true}
      - {id: memory.triad, value: 219.1 GB/s, advisory: true}
      - {id: memory.memcpy, value: 223.6 GB/s, advisory: true}
      - {id: vector.fp32, value: 24.93 TFLOP/s}
      - {id: vector.fp64, value: 0.389 TFLOP/s, advisory: true}
      - {id: gemm.fp16, timing: burst, value: 99.14 TFLOP/s, advisory: true}
      - {id: gemm.bf16, timing: burst, value: 97.69 TFLOP/s, advisory: true}
      - {id: gemm.fp8, timing: burst, value: 175.8 TFLOP/s, advisory: true}
