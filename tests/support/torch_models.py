"""A tiny PyTorch model, and a task that it can learn in seconds. Under torchrun, it trains."""

import hashlib
import json
import sys
from pathlib import Path

import tokenizers
import transformers
import trl

import zbench
from support.files import write_lines
from zbench import training
from zbench.training.trl import Rollouts, sft_dataset
from zendo_core import Experiment, Interventions, Submit

ONE_ITEM = training.sample(1, tiers="T2", classes="all")
ITEM = ONE_ITEM.items[0]
RULES = Interventions(submissions=1, budget=6)
TRY = Experiment(ITEM.seeds[0][0]).to_text(words=True)
WIN = Submit(ITEM.rule).to_text()
LOSE = Submit("false").to_text()
CHAT_ML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
ON_A_CPU = {
    "use_cpu": True,
    "bf16": False,
    "gradient_checkpointing": False,
    "report_to": "none",
    "save_strategy": "no",
    "disable_tqdm": True,
    "logging_steps": 1,
    "lr_scheduler_type": "constant",
}


def tokenizer(template=CHAT_ML, extra=()):
    """Bytes, and a few tokens for each of the task's long texts. A turn does not end in its EOS."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({c: k for k, c in enumerate(alphabet)}, []))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = tokenizers.decoders.ByteLevel()
    inner.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    texts = [message["content"] for message in conversation().messages]
    opening = [text[at : at + 1000] for text in texts for at in range(0, len(text), 1000)]
    inner.add_tokens([*opening, TRY, WIN, LOSE, "assistant", "Budget", *extra])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, eos_token="<|endoftext|>", chat_template=template
    )


def llama_config(words):
    return transformers.LlamaConfig(
        vocab_size=len(words),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        rope_parameters={"rope_type": "default", "rope_theta": 50.0},
        bos_token_id=None,
        eos_token_id=words.eos_token_id,
        zbench_units="plain",  # a whole reply is one token, which the grammar must not break up
    )


def create_model(folder):
    words = tokenizer()
    transformers.set_seed(0)
    transformers.LlamaForCausalLM(llama_config(words)).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def create_vision_model(folder):
    """Its processor has the chat template, and its tokenizer has none."""
    words = tokenizer(None, ["<image>"])
    eye = transformers.CLIPVisionConfig(
        hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=1
    )
    config = transformers.LlavaConfig(
        vision_config=eye, text_config=llama_config(words), image_token_index=len(words) - 1
    )
    transformers.set_seed(0)
    transformers.LlavaForConditionalGeneration(config).save_pretrained(folder)
    images = transformers.CLIPImageProcessor()
    transformers.LlavaProcessor(images, words, chat_template=CHAT_ML).save_pretrained(folder)
    return str(folder)


def conversation(*replies):
    game = zbench.Conversation(ITEM, "chat", interventions=RULES)
    for reply in replies:
        game.reply(reply)
    return game


def teach(model, folder):
    """SFT on a teacher that experiments once, and then wins one game in four."""
    games = [conversation(TRY, last) for last in (WIN, LOSE, LOSE, LOSE)]
    traces = write_lines(folder / "t.jsonl", [{"messages": each.messages[:-1]} for each in games])
    config = trl.SFTConfig(str(folder), max_steps=60, learning_rate=1e-2, **ON_A_CPU)
    data = sft_dataset(traces, transformers.AutoProcessor.from_pretrained(model), config)
    trainer = trl.SFTTrainer(model, args=config, train_dataset=data)
    trainer.train()
    trainer.save_model()
    return str(folder)


def reinforce(model, folder, reward="win", games_a_rank=16, steps=80, **settings):
    games = Rollouts(ONE_ITEM, reward, interventions=RULES)
    config = trl.GRPOConfig(
        str(folder),
        max_steps=steps,
        learning_rate=1e-3,
        num_generations=16,
        per_device_train_batch_size=games_a_rank,
        max_completion_length=3,
        **ON_A_CPU | settings,
    )
    hooks = {"rollout_func": games.play, "reward_funcs": games.reward}
    trainer = trl.GRPOTrainer(model, args=config, train_dataset=games.dataset, **hooks)
    trainer.train()
    return trainer


def logged(trainer, name):
    return [line[name] for line in trainer.state.log_history if name in line]


def train_one_rank(model, folder):
    trainer = reinforce(model, folder, games_a_rank=8)
    trainer.save_model()
    weights = b"".join(each.detach().numpy().tobytes() for each in trainer.model.parameters())
    result = {
        "ranks": trainer.accelerator.num_processes,
        "weights": hashlib.sha256(weights).hexdigest(),
        "wins": logged(trainer, "zendo/wins"),
    }
    (folder / f"rank{trainer.accelerator.process_index}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    train_one_rank(sys.argv[1], Path(sys.argv[2]))
