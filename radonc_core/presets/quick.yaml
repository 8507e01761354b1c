# A whole run in minutes on two CPU cores. It shows that things work, and is too small to show that GRPO learns.
model: HuggingFaceTB/SmolLM2-135M-Instruct
verifier: graded
backend: auto
sft: {steps: 20, batch_size: 4, learning_rate: 3.0e-4}
grpo: &budget {steps: 5, prompts_per_step: 2, learning_rate: 2.0e-5}
ppo: *budget
prm: {<<: *budget, check_prompts: 6}
dpo: {steps: 5, batch_size: 2, learning_rate: 5.0e-6}
eval: {max_cases: 48}
