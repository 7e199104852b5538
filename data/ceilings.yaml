# What a GPU is taken to deliver of its datasheet, when no run of it is given. The first five are from runs of an H100
# SXM and an H200 (results/).
schema_version: 1
read_share: 0.96            # Of the memory bandwidth, in a plain read.
gemm_share: 0.73            # Of the 16-bit peak, in cuBLASLt on random data once power has settled: 732 and 706 TFLOP/s.
read_power_share: 0.79      # Of the power limit, in that read.
joules_per_flop: 7.075e-13  # 700 W over 989.4 TFLOP/s.
bytes_per_joule: 4.7857e9   # 3.35 TB/s over 700 W.

# Sustained BF16 TFLOP/s where it has been measured, in place of gemm_share. Each is the upper quartile of vLLM's GEMMs
# of 4,096 or more a side in NVIDIA's AISimulate 0.13 (Apache-2.0), times the 0.94 that gives Hopper's settled rates.
measured_gemm_tflops:
  a100_sxm_80gb: 267
  arc_pro_b60: 88
  b200_sxm: 1481
  b300_sxm: 1469
  gb200: 1610
  gb300: 1850
  l40s: 205
  rtx_pro_6000: 387

unrated_read_power_share: 0.9  # Where the power limit is unknown.
# Past this multiple of the H100's watts for each FLOP/s a card holds its boost clock, and more power buys nothing.
most_useful_headroom: 1.3
# A narrower type doubles the peak, but neither the power nor the traffic to shared memory falls by half.
narrow_type_exponent: 0.92
# Blackwell Ultra adds FP4 units within much the same power.
extra_fp4_exponent: 0.3

# B/s out of one GPU. Over PCIe these are the bus bandwidths of large all-reduces in NVIDIA's AISimulate 0.13
# (Apache-2.0): between two L40Ss, two RTX PRO 6000s, and four or eight of the latter.
pcie_4_bandwidth: 20e9
pcie_5_bandwidth: 37e9
pcie_share_past_two: 0.62
pcie_4_architectures: [ampere, ada_lovelace, cdna2]
# Nodes have a 400 Gb/s adapter for each GPU, and a collective first reduces within the node.
adapter_bandwidth: 45e9
network_bandwidth: 150e9
