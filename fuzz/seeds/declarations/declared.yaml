- {files: "*.log", host: alpha, model: llama3.1-8b, dtype: bf16, gpus: 1}
- files: nccl*
  algorithm: ring
