"""Made-up tools and schemas, as each provider writes them into a prompt."""

import pytest

from ctxtui.models.framing.hosted import gemini_tools, typescript
from ctxtui.models.framing.hosted.schemas import expanded
from ctxtui.models.request_fields import function_of

TIDE = function_of(
    {
        "name": "tide",
        "description": "Finds the next tide.",
        "parameters": {
            "type": "object",
            "properties": {
                "port": {"type": "string", "description": "Its name"},
                "kind": {"type": "string", "enum": ["high", "low"], "default": "high"},
            },
            "required": ["port"],
        },
    }
)


def test_openai_reads_typescript():
    assert typescript.declaration(TIDE).splitlines() == [
        "// Finds the next tide.",
        "type tide = (_: {",
        "// Its name",
        "port: string,",
        'kind?: "high" | "low", // default: "high"',
        "}) => any;",
        "",
    ]


def test_a_response_format_drops_keywords_but_not_properties_of_the_same_name():
    schema = {"properties": {"format": {"type": "string", "format": "date"}}, "required": ["format"]}
    assert typescript.response_format("Day", schema).endswith('{"properties":{"format":{"type":"string"}}}')


def test_gemini_2_5_reads_python():
    assert gemini_tools.python_function(TIDE, TIDE.parameters).splitlines()[:5] == [
        "def tide(",
        "    port: str,",
        "    kind: Literal['high', 'low'] | None = 'high',",
        ") -> dict:",
        '  """Finds the next tide.',
    ]


def test_gemini_3_reads_sorted_bare_keys():
    assert gemini_tools.declaration(TIDE, TIDE.parameters).replace(gemini_tools.QUOTE, "'") == (
        "declaration:tide{description:'Finds the next tide.',parameters:{properties:{"
        "kind:{enum:['high','low'],type:'STRING'},port:{description:'Its name',type:'STRING'}},"
        "required:['port'],type:'OBJECT'}}"
    )


def test_a_reference_is_expanded_and_a_cycle_ends():
    schema = {"$defs": {"Node": {"properties": {"next": {"$ref": "#/$defs/Node"}}}}, "$ref": "#/$defs/Node"}
    assert expanded(schema) == {"properties": {"next": {}}}


def test_references_that_multiply_stay_small():
    wide = {f"p{number}": {"type": "string"} for number in range(300)}
    levels = {
        str(n): {"properties": {**wide, **{key: {"$ref": f"#/$defs/{n + 1}"} for key in "ab"}}} for n in range(60)
    }
    assert len(str(expanded({"$defs": levels, "$ref": "#/$defs/0"}))) < 3_000_000


def test_references_are_followed_into_lists_and_into_the_older_definitions():
    schema = {"definitions": {"Port": {"type": "string"}}, "anyOf": [{"$ref": "#/definitions/Port"}]}
    assert expanded(schema) == {"anyOf": [{"type": "string"}]}


@pytest.mark.parametrize(
    ("schema", "in_typescript", "in_python", "billed_words"),
    [
        ({}, "any", "Any", ""),
        ({"type": "integer"}, "number", "int", "integer"),
        ({"type": 3}, "number", "int", "integer"),
        ({"type": "number"}, "number", "float", "number"),
        ({"type": "boolean"}, "boolean", "bool", "boolean"),
        ({"type": "object"}, "object", "dict", "object"),
        ({"const": "high"}, '"high"', "Any", ""),
        ({"type": ["string", "null"]}, "string | null", "str", "string"),
        ({"anyOf": [{"type": "string"}, {"type": "null"}]}, "string | null", "str", "string null"),
        ({"allOf": [{"type": "string"}]}, "string", "Any", ""),
        ({"type": "array", "items": {"type": "string"}}, "string[]", "list[str]", "array string"),
        ({"properties": {"port": {"type": "string"}}}, "{ port?: string }", "TideAt", "port string"),
    ],
)
def test_each_type_of_argument(schema, in_typescript, in_python, billed_words):
    tool = function_of({"name": "tide", "parameters": {"properties": {"at": schema}, "required": ["at"]}})
    assert typescript.declaration(tool) == f"type tide = (_: {{ at: {in_typescript} }}) => any;\n\n"
    assert f"def tide(\n    at: {in_python},\n)" in gemini_tools.python_function(tool, tool.parameters)
    assert " ".join(filter(None, gemini_tools.schema_words(schema))) == billed_words


def test_typescript_gives_lines_of_their_own_to_items_with_comments():
    port = {"title": "Port", "description": "Its name", "type": ["string", "null"]}
    ports = {"type": "array", "items": {"properties": {"port": port}}}
    assert typescript.declaration(function_of({"name": "tide", "parameters": {"properties": {"at": ports}}})) == (
        "type tide = (_: {\nat?: Array<\n{\n// Port\n//\n// Its name\nport?: string | null,\n}\n>,\n}) => any;\n\n"
    )


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ({}, "// Days\ndays?: Array<\n// From today\nnumber\n>,\n"),
        ({"constraints": True}, "// Days\ndays?: Array<\n// From today\n// Constraints: minimum=1\nnumber\n>,\n"),
        ({"early": True}, "days?: number[],\n"),
    ],
)
def test_styles_of_typescript(style, expected):
    days = {"title": "Days", "type": "array", "items": {"type": "integer", "description": "From today", "minimum": 1}}
    tool = function_of({"name": "tide", "parameters": {"properties": {"days": days}}})
    assert typescript.declaration(tool, **style) == f"type tide = (_: {{\n{expected}}}) => any;\n\n"


def test_gemini_2_5_indents_a_description_and_spaces_a_call():
    tool = function_of({"name": "tide", "description": "Finds it.\n\nOr fails."})
    assert '  """Finds it.\n\n  Or fails.\n' in gemini_tools.python_function(tool, {})
    assert gemini_tools.python_call("tide", {"port": "Cork", "day": 2}) == (
        'print(default_api.tide(port = "Cork", day = 2))'
    )


def test_only_a_response_schema_is_billed_for_its_titles_and_order():
    schema = {"type": 6, "title": "Day", "propertyOrdering": ["at"], "properties": {"at": {"type": 3, "maximum": 366}}}
    words = [" ".join(filter(None, gemini_tools.schema_words(schema, each))) for each in (False, True)]
    assert words == ["object at integer", "Day at object at 0 integer"]


def test_a_response_format_drops_keywords_inside_a_union():
    schema = {"anyOf": [{"type": "integer", "minimum": 0}]}
    assert typescript.response_format("Day", schema).endswith('{"anyOf":[{"type":"integer"}]}')


def test_what_is_nested_deeper_than_40_levels_is_left_out():
    value = "deep"
    for _ in range(50):
        value = {"a": value}
    assert str(expanded(value)).count("'a'") == 41
    assert typescript.response_format("Day", value).count('"a"') == 41
    assert gemini_tools.literal(value).count("a:") == 41
    assert list(gemini_tools.value_words(value)) == ["a"] * 40


def test_lists_count_towards_the_40_levels():
    value = "deep"
    for _ in range(50):
        value = [value]
    assert str(expanded({"a": value})).count("[") == 40
    assert typescript.response_format("Day", value).count("[") == 41
    assert gemini_tools.literal(value).count("[") == 41
