# The model, verifier, epochs and splits of RadOncReason. The paper gives no learning rates or batch sizes.
model: {name: Qwen/Qwen2.5-7B-Instruct, activation_checkpointing: true}
verifier: risk_aware
backend: auto
data:
  splits: {train: 0.8, val: 0.1, test: 0.1}
sft: {epochs: 3, batch_size: 8, learning_rate: 2.0e-5}
grpo: &budget {epochs: 2, prompts_per_step: 8, learning_rate: 1.0e-6, max_new_tokens: 512}
ppo: *budget
prm: {<<: *budget, scorer_steps: 2000, check_prompts: 64}
dpo: {epochs: 2, batch_size: 8, learning_rate: 5.0e-7, max_new_tokens: 512}
eval: {max_new_tokens: 1024, boundary: true}
