# LoRA on a 7B model on four GPUs of 40 GB. It has not run on GPUs: check it with --dry-run first.
#
# GPUs 0 to 2 train, and each holds the whole frozen model and the adapter.
# GPU 3 is the engine's alone, and takes only the adapter at each step.
preset: paper
site: all
data: [tcga, synthetic]
model: {device: cuda, lora_rank: 16}
nproc: 3
backend: {name: sglang, gpus: [3], gpu_memory_share: 0.8}
# An adapter takes higher rates than whole weights.
sft: {batch_size: 12, learning_rate: 2.0e-4}
grpo: &rate {learning_rate: 1.0e-5}
ppo: *rate
prm: *rate
dpo: {batch_size: 6, learning_rate: 5.0e-6}
