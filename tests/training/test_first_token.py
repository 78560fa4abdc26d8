"""An encoder whose last layer is computed for the first token alone, against transformers' own."""

import copy

import pytest


@pytest.mark.parametrize("kernel", ["sdpa", "eager"])
@pytest.mark.parametrize("architecture", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize("lengths", [(7, 7, 7), (7, 2, 5)])
def test_the_first_tokens_state_and_gradients_are_unchanged(torch, architecture, kernel, lengths):
    from transformers import AutoConfig, AutoModel

    from nadi_core.members.transformers.first_token import skip_unread_tokens

    sizes = {"hidden_size": 12, "num_attention_heads": 3, "intermediate_size": 8}
    config = AutoConfig.for_model(architecture, vocab_size=20, num_hidden_layers=2, **sizes)
    torch.manual_seed(0)
    whole = AutoModel.from_config(config, attn_implementation=kernel).double().eval()
    # New weights are too small, and new biases are zero, for a mistake to show.
    for parameter in whole.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    quick = copy.deepcopy(whole)
    skip_unread_tokens(quick)
    ids, mask = torch.randint(3, 20, (3, 7)), torch.arange(7) < torch.tensor(lengths)[:, None]

    def states_and_gradients(encoder):
        output = encoder(input_ids=ids, attention_mask=mask.long())
        weights = list(encoder.parameters())
        gradients = torch.autograd.grad(output.pooler_output.sum(), weights, materialize_grads=True)
        return output.last_hidden_state, gradients

    (states, expected), (first, gradients) = map(states_and_gradients, (whole, quick))
    torch.testing.assert_close(first, states[:, :1])
    torch.testing.assert_close(gradients, expected)
    # A checkpoint pairs Adam's moments with the weights by their order.
    assert list(quick.state_dict()) == list(whole.state_dict())
