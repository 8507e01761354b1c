# Two steps of each stage, to try a set-up.
model: HuggingFaceTB/SmolLM2-135M-Instruct
verifier: graded
backend: auto
data: {size: 60}
sft: {steps: 2, batch_size: 2, learning_rate: 3.0e-4}
grpo: &budget {steps: 2, prompts_per_step: 1, learning_rate: 1.0e-5, max_new_tokens: 160}
ppo: *budget
prm: {<<: *budget, check_prompts: 1, scorer_steps: 2}
dpo: {steps: 2, batch_size: 2, learning_rate: 5.0e-6, max_new_tokens: 160}
sb3_ppo: {steps: 2, envs: 4}
eval: {max_cases: 4, max_new_tokens: 160}
