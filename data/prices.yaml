# US dollars for one GPU for one hour, rented on demand from a GPU cloud. Quotes for one GPU differ by a factor of two
# between providers, so replace these with your own: assay recommend --prices FILE.
source_date: "2026-06-17"
pricing:
  # From the price survey of GPU Perf Prophet (github.com/vxa8502/gpu-perf-prophet, MIT).
  mi300x: {price_per_gpu_hr: 1.99, source: AMD Developer Cloud}
  mi325x: {price_per_gpu_hr: 2.50, source: estimate from AMD Developer Cloud}
  mi355x: {price_per_gpu_hr: 4.50, source: mid-market estimate}
  h100_sxm: {price_per_gpu_hr: 2.49, source: Lambda}
  h200_sxm: {price_per_gpu_hr: 3.99, source: estimate from Lambda}
  a100_sxm_80gb: {price_per_gpu_hr: 1.50, source: Lambda}
  l4: {price_per_gpu_hr: 0.44, source: estimate from Vast.ai and RunPod}
  rtx4090: {price_per_gpu_hr: 0.39, source: RunPod}
  # From spheron.network/blog/rtx-5090-vs-h100-vs-b200.
  b200_sxm: {price_per_gpu_hr: 6.03, source: Spheron, date: "2026-03-08"}
  h100_pcie: {price_per_gpu_hr: 2.11, source: Spheron, date: "2026-03-08"}
  rtx5090: {price_per_gpu_hr: 0.76, source: Spheron, date: "2026-03-08"}
  # The top of the $5.00 to $7.25 at ornnai.com/research/nvidia-b200-vs-b300-why-use-one-instead-of-the-other.
  b300_sxm: {price_per_gpu_hr: 7.25, source: estimate from Ornn's survey}
  # Quoted second-hand. CoreWeave lists no price for the GB300, which therefore has none here.
  gb200: {price_per_gpu_hr: 10.50, source: CoreWeave, date: "2026-11-11"}
  # From deploybase.ai/articles/runpod-gpu-pricing.
  l40s: {price_per_gpu_hr: 1.40, source: RunPod, date: "2026-03-10"}
  rtx_pro_6000: {price_per_gpu_hr: 1.57, source: RunPod, date: "2026-03-10"}
