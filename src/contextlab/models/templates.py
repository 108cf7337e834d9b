"""Chat templates for imported weights, which come without one that Ollama can use."""

from typing import NamedTuple


class Template(NamedTuple):
    text: str
    stop: str


GEMMA = Template(
    """{{- range .Messages }}<start_of_turn>\
{{ if eq .Role "assistant" }}model{{ else }}user{{ end }}
{{ .Content }}<end_of_turn>
{{ end }}<start_of_turn>model
""",
    "<end_of_turn>",
)

CHATML = Template(
    """{{- if or .System .Tools }}<|im_start|>system
{{ .System }}
{{- if .Tools }}
You can call these functions: <tools>{{ .Tools }}</tools>
To call one, reply with only this: \
<tool_call>[{"name": "function_name", "arguments": {"argument": "value"}}]</tool_call>
{{- end }}<|im_end|>
{{ end }}
{{- range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}{{ if .ToolCalls }}<tool_call>[{{ range $i, $call := .ToolCalls }}\
{{ if $i }}, {{ end }}{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}\
{{ end }}]</tool_call>{{ end }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
The function returned: {{ .Content }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
""",
    "<|im_end|>",
)


def template_for(vocabulary: list[str]) -> Template | None:
    """The template whose markers this vocabulary holds."""
    return next((known for known in (GEMMA, CHATML) if known.stop in vocabulary), None)
