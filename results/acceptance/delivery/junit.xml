<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="Single H100" tests="14" failures="0" errors="0">
  <testsuite name="Single H100" tests="14" failures="0" errors="0" skipped="0">
    <testcase classname="As delivered" name="power-limit">
      <system-out>Power limit: 700 W, required &gt;= 100% of TDP
Worst: vm GPU 0
Source: out/runs/20261231-132407/burn.jsonl:1
</system-out>
    </testcase>
    <testcase classname="As delivered" name="ecc">
      <system-out>Uncorrected ECC errors: 0, required zero
Source: out/runs/20261231-132407/burn.jsonl:129
</system-out>
    </testcase>
    <testcase classname="As delivered" name="remaps-failed">
      <system-out>Failed row remaps: 0, required zero
Source: out/runs/20261231-132407/burn.jsonl:130
</system-out>
    </testcase>
    <testcase classname="Memory" name="memory-read">
      <system-out>Memory read: 3,223 GB/s, required &gt;= 88% of datasheet
Worst: vm GPU 0
Source: out/runs/20261231-132407/gpus.jsonl:12
</system-out>
    </testcase>
    <testcase classname="Memory" name="memory-copy">
      <system-out>Memory copy: 3,084 GB/s, required &gt;= 82% of datasheet
Worst: vm GPU 0
Source: out/runs/20261231-132407/gpus.jsonl:24
</system-out>
    </testcase>
    <testcase classname="Memory" name="host-link">
      <system-out>Host to device: 42.46 GB/s, required &gt;= 32 GB/s
Worst: vm GPU 0
Source: out/runs/20261231-132407/gpus.jsonl:30
</system-out>
    </testcase>
    <testcase classname="Compute" name="tensor-bf16">
      <system-out>BF16 tensor rate: 861 TFLOP/s, required &gt;= 80% of datasheet
Worst: vm GPU 0
Source: out/runs/20261231-132407/gpus.jsonl:58
</system-out>
    </testcase>
    <testcase classname="Compute" name="gemm-bf16">
      <system-out>BF16 GEMM: 706.9 TFLOP/s, required &gt;= 63% of datasheet
Worst: vm GPU 0
Source: out/runs/20261231-132407/gpus.jsonl:87
</system-out>
    </testcase>
    <testcase classname="Compute" name="gemm-fp8">
      <system-out>FP8 GEMM: 1,355 TFLOP/s, required &gt;= 60% of datasheet
Worst: vm GPU 0
Source: out/runs/20261231-132407/gpus.jsonl:102
</system-out>
    </testcase>
    <testcase classname="Burn-in" name="burn-length">
      <system-out>Burn length: 30 s, required 30 s
Worst: vm GPU 0
Source: out/runs/20261231-132407/burn.jsonl:134
</system-out>
    </testcase>
    <testcase classname="Burn-in" name="burn-errors">
      <system-out>Wrong results in the burn: 0, required zero
Source: out/runs/20261231-132407/burn.jsonl:135
</system-out>
    </testcase>
    <testcase classname="Burn-in" name="burn-power">
      <system-out>Mean power in the burn: 697.2 W, required &gt;= 85% of TDP
Worst: vm GPU 0
Source: out/runs/20261231-132407/burn.jsonl:134
</system-out>
    </testcase>
    <testcase classname="Burn-in" name="burn-throttled">
      <system-out>Time throttled in the burn: 0%, required &lt;= 1%
Worst: vm GPU 0
Source: out/runs/20261231-132407/burn.jsonl:134
</system-out>
    </testcase>
    <testcase classname="Burn-in" name="xids">
      <system-out>Hardware Xids: 0, required zero
Source: out/runs/20261231-132407/burn.jsonl:127
</system-out>
    </testcase>
  </testsuite>
</testsuites>
