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
        "    kind: Literal['high', 'low'] | None = None,",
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
