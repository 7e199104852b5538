schema_version: "1.0"
gpus:
  - id: h100_sxm
    name: NVIDIA H100 SXM5
    vendor: nvidia
    architecture: hopper
    target: sm_90
    memory_type: hbm3
    vram_gb: 80
    memory_mib: 81559
    hbm_bandwidth_tbps: 3.35
    peak_tflops: {fp64: 34, fp32: 66.9, tf32: 494.7, bf16: 989.4, fp16: 989.4, fp8: 1978.9, int8: 1978.9}
    streaming_multiprocessors: 132
    l2_cache_mb: 50
    tdp_w: 700
    link_gb_per_s: 450
    link_topology: switch
    spec_confidence: verified
    in_model_scope: true
    source: NVIDIA H100 product table; aiconfigurator
    aliases: [h100, NVIDIA H100 80GB HBM3, NVIDIA H100-SXM-80GB, NVIDIA H100-SXM5-80GB]
