import pytest

from thinkact.models.profiles import DEFAULT_MODEL, Profile, profile_of


@pytest.mark.parametrize(
    "name",
    ["local", f"local:{DEFAULT_MODEL}", "local:/models/SMOLLM3-Q4.gguf", "ollama:smollm3", "local:smollm3,x"],
)
def test_the_default_model_and_any_smollm3_can_be_shown_how_to_decline(name):
    assert profile_of(name).declines


@pytest.mark.parametrize("name", ["custom", "local:/models/tiny.gguf", "openai:local", "local,openai:m"])
def test_an_unknown_model_gets_the_defaults(name):
    assert profile_of(name) == Profile(declines=False)


def test_only_the_default_model_itself_is_replaced_by_its_published_files():
    assert profile_of(DEFAULT_MODEL).gguf_repository == "ggml-org/SmolLM3-3B-GGUF"
    assert profile_of(f"{DEFAULT_MODEL}-Base") == Profile(declines=True)


@pytest.mark.parametrize("base", ["HuggingFaceTB/SmolLM2-135M-Instruct", "ibm-granite/granite-4.0-350m"])
def test_the_small_bases_have_a_known_licence_and_are_not_shown_how_to_decline(base):
    assert profile_of(base) == profile_of(f"local:{base}") == Profile(licence="Apache-2.0")
