import pytest


@pytest.fixture(scope="session")
def lora():
    """Saves an adapter of a model's folder, with random weights large enough to matter."""

    def save(base, folder, seed=0, **config):
        import torch
        from peft import LoraConfig, get_peft_model
        from transformers import AutoModelForCausalLM

        torch.manual_seed(seed)
        lora = LoraConfig(task_type="CAUSAL_LM", r=4, init_lora_weights=False, **config)
        model = get_peft_model(AutoModelForCausalLM.from_pretrained(base), lora)
        model.save_pretrained(folder)
        return model

    return save
