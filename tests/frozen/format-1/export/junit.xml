<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Two small nodes" tests="3" failures="1" errors="1">
  <testsuite name="Two small nodes" tests="3" failures="1" errors="1" skipped="0">
    <testcase classname="Fabric" name="all-reduce">
      <system-out>All-reduce bus bandwidth: 60 GB/s, required &gt;= 50 GB/s
Source: nccl-tests.log:9
</system-out>
    </testcase>
    <testcase classname="Each GPU" name="memory">
      <error type="inconclusive" message="shown for 1 of 6 GPUs (short on alpha, beta, vm)">Memory read: 3,226 GB/s, required &gt;= 88% of datasheet
Worst: vm GPU 0
Source: run.jsonl:3
Why: shown for 1 of 6 GPUs (short on alpha, beta, vm)
To supply: assay measure memory.read -o $(hostname)-memory.read.jsonl
Note: The evidence names more nodes or GPUs than the plan has, and each must meet every criterion
</error>
    </testcase>
    <testcase classname="Each GPU" name="gemm">
      <failure type="fail" message="1 of 1 GPUs misses the limit">BF16 GEMM: 756.2 TFLOP/s, required &gt;= 900 TFLOP/s
Worst: vm GPU 0
Source: run.jsonl:6
Why: 1 of 1 GPUs misses the limit
Likely cause: Clocks held down by power or heat, or another process on the GPU
</failure>
    </testcase>
  </testsuite>
</testsuites>
