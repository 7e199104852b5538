# Serving engines, as they are usually configured on a large GPU. A key that is left out has vLLM's value.
#   max_sequences    the most requests that run at once
#   max_sequences_with_drafts  its default under speculation, which published commands may have left in place
#   chunk_tokens     the most prompt tokens in one step
#   memory_share     of the GPU's memory, for weights, activations and cache together
#   reserved_output  the share of its output for which a running request holds cache, on average
#   vendors          the only GPU vendors that it runs on
#   fp8_cache_on     vendors on whose GPUs it is usually run with an FP8 cache beside quantised weights
#   caches           the KV formats that it has
#   reads_gguf       whether it serves GGUF weights
#   refused_weights  formats that it cannot load
#   weights_needing_units  formats that it loads only on a GPU with tensor cores for them
#   splits_by_layer  it gives each GPU some layers, and passes one batch through them in turn; it has no other layout
#   mixes_phases     whether decodes go on beside a prompt's chunks, or pause for them
#   activation_traffic  of norms, residuals and activations, over that of fused 16-bit kernels
#   narrow_gemm_time    of a GEMM in 8 bits or fewer, over that of a plain one
#   small_gpu        its own defaults on a GPU with less memory than this, or of these architectures; never inherited
#   releases         when versions came out, as a year with a fraction, to the nearest month or two; oldest first
schema_version: 1
# Later software is taken to be like that of this date, the latest in the published results.
current_year: 2026.25
# Tokens that a step yields with 1, 2, 3... drafts: medians of 11 MTP and EAGLE-3 runs on coding prompts, from
# github.com/SemiAnalysisAI/InferenceX at 843c6254ff (Apache-2.0).
accept_lengths: [1.83, 2.46, 2.93, 3.24, 3.46, 3.57, 3.71, 3.77]
engines:
  vllm:
    aliases: [dynamovllm]
    vendors: [nvidia, amd, intel]
    caches: [fp32, bf16, fp16, fp8, int8, nvfp4]
    max_sequences: 1024
    chunk_tokens: 8192
    memory_share: 0.92
    reserved_output: 0.6
    activation_traffic: 1
    narrow_gemm_time: 1
    small_gpu: {below_gb: 75, architectures: [ampere], max_sequences: 256, chunk_tokens: 2048}
    fp8_cache_on: [amd]
    releases: [[v0.2, 2023.8], [v0.4, 2024.3], [v0.6, 2024.85], [v0.8, 2025.3], [v0.11, 2025.8], [v0.19, 2026.25]]
  sglang:
    aliases: [sgl, dynamosglang]
    max_sequences_with_drafts: 48
    max_sequences: 2048
    memory_share: 0.9
    mixes_phases: false
    caches: [bf16, fp16, fp8, nvfp4]
    releases: [[v0.2, 2024.6], [v0.4, 2025.2], [v0.5, 2026.0]]
  tensorrt-llm:
    aliases: [trtllm, trt, tensorrt, dynamotrt, dynamotrtllm]
    vendors: [nvidia]
    reads_gguf: false
    weights_needing_units: [fp8, nvfp4]
    max_sequences: 2048
    memory_share: 0.95
    # It admits a request only when there is room for the whole of it.
    reserved_output: 1
    fp8_cache_on: [nvidia, amd, intel]
    releases: [[v0.5, 2023.8], [v0.11, 2024.55], [v0.17, 2025.1], [v0.21, 2025.55], [v1.0, 2025.7], [v1.2, 2026.1]]
  llama.cpp:
    vendors: []
    caches: [fp32, bf16, fp16, q8_0, q4_0]
    refused_weights: [fp8, int8, w8a16, awq, gptq, int4]
    splits_by_layer: true
    # Activations are FP32, and are quantised again before each GEMM.
    activation_traffic: 3
    # Its kernels rescale their sums in FP32 after every 32 weights, which uses up the gain of the narrow type.
    narrow_gemm_time: 2
    max_sequences: 256
    chunk_tokens: 2048
    memory_share: 0.97
    reserved_output: 1
    fp8_cache_on: []
  # The stack that a vendor tunes by hand for one benchmark. Users cannot ask for it.
  mlperf:
    max_sequences: 3072
    memory_share: 0.98
    fp8_cache_on: [nvidia, amd, intel]
