using System.Collections.Immutable;
using System.ComponentModel;
using System.Diagnostics;
using System.Text;
using System.Text.Encodings.Web;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using System.Text.Json.Serialization.Metadata;
using static Library;

/// <summary>
/// The options, attributes and errors that the serialiser's manual describes. Each is used once, since a program uses few of
/// them, and should find those compiled.
/// </summary>
static class Conventions
{
    [JsonPolymorphic(UnknownDerivedTypeHandling = JsonUnknownDerivedTypeHandling.FallBackToNearestAncestor, TypeDiscriminatorPropertyName = "event")]
    [JsonDerivedType(typeof(Lending), "lent"), JsonDerivedType(typeof(Fine), 2)]
    record Event(DateOnly Day);

    sealed record Lending(DateOnly Day, TimeOnly Due, Shelf From, Genre? Genre) : Event(Day);

    sealed record Fine(DateOnly Day, decimal? Amount) : Event(Day);

    [JsonConverter(typeof(IsbnConverter)), DebuggerDisplay("{Digits}", Name = "ISBN", Type = "number")]
    readonly record struct Isbn(long Digits);

    sealed class IsbnConverter : JsonConverter<Isbn>
    {
        public override Isbn Read(ref Utf8JsonReader reader, Type type, JsonSerializerOptions options) => new(long.Parse(reader.GetString()!));

        public override void Write(Utf8JsonWriter writer, Isbn value, JsonSerializerOptions options) => writer.WriteStringValue($"{value.Digits:D13}");
    }

    [JsonConverter(typeof(JsonStringEnumConverter<Standing>))]
    enum Standing { Good, [JsonStringEnumMemberName("in arrears")] Behind }

    sealed class Account : IJsonOnDeserialized
    {
        [JsonInclude, JsonPropertyOrder(-1)] public uint Card = 7;
        [JsonPropertyName("holder"), Description("Who signs")] public required string FullName { get; init; }
        [JsonIgnore, Obsolete("Cards have no codes")] public string? Code { get; set; }
        [JsonIgnore(Condition = JsonIgnoreCondition.WhenWritingDefault)] public short Warnings { get; set; }
        [JsonNumberHandling(JsonNumberHandling.AllowReadingFromString | JsonNumberHandling.WriteAsString)] public long? Visits { get; set; }
        [JsonObjectCreationHandling(JsonObjectCreationHandling.Populate)] public List<Event> History { get; } = [];
        [JsonExtensionData] public Dictionary<string, JsonElement>? Rest { get; set; }
        public Standing Standing { get; set; }
        public Formats Formats { get; set; }
        public byte[] Photo { get; set; } = [];
        public Uri? Home { get; set; }
        public char Wing { get; set; } = 'B';
        public HashSet<Isbn> Wishes { get; set; } = [];
        public IReadOnlyDictionary<Genre, double> Tastes { get; set; } = new Dictionary<Genre, double>();
        public ImmutableArray<int> Years { get; set; } = [1999];
        public object? Remark { get; set; }

        public void OnDeserialized() => Sink = this;
    }

    [method: JsonConstructor]
    sealed record Slip(int Number, string Text, bool IsPaid, float Share, Guid Key, [property: JsonRequired] byte Copies);

    public static void Run()
    {
        DateOnly day = new(2001, 2, 3);
        var account = new Account
        {
            FullName = "Zoë \"O'Neil\" <zo@example.org>", Visits = 12, Standing = Standing.Behind, Formats = Formats.Paper | Formats.Audio,
            Photo = Encoding.UTF8.GetBytes(Sentence(30)), Home = new("https://example.org/zo"), Wishes = [new(9780000000002)],
            Tastes = new Dictionary<Genre, double> { [Genre.Poetry] = 0.75 }, Remark = new object?[] { true, 3, "x", null },
            History = { new Lending(day, new(17, 30), new(1, 2), Genre.Travel), new Fine(day, 1.5m), new Event(day) },
        };
        foreach (JsonSerializerOptions options in Settings())
        {
            Sink = JsonSerializer.Deserialize<Account>(JsonSerializer.Serialize(account, options), options);
            Sink = JsonSerializer.SerializeToElement(new Slip(1, "a", true, 0.5f, Guid.NewGuid(), 2), options).Deserialize<Slip>(options);
        }
        Sink = JsonSerializer.Serialize(account.History, new JsonSerializerOptions { ReferenceHandler = ReferenceHandler.IgnoreCycles });
        var lenient = new JsonSerializerOptions(JsonSerializerDefaults.Web) { ReadCommentHandling = JsonCommentHandling.Skip, AllowTrailingCommas = true };
        Sink = JsonSerializer.Deserialize<Account>("// saved by hand\n{ /* a\nb */ \"Holder\": \"\\u0041\", \"card\": \"3\", \"photo\": \"AQ==\", \"pet\": [-1.5e3], }", lenient);
        foreach (string bad in new[] { "{}", """{"holder":1}""", """{"holder":"a","history":[{"event":"lent","day":5}]}""", """{"holder":"a",""", "[", "<html>" })
            Expect(() => JsonSerializer.Deserialize<Account>(bad, lenient));
        using var stream = new MemoryStream(JsonSerializer.SerializeToUtf8Bytes(account.History));
        Sink = JsonSerializer.DeserializeAsyncEnumerable<Event>(stream).ToListAsync().AsTask().Result;
        Edit(JsonSerializer.SerializeToNode(account)!.AsObject());
    }

    static JsonSerializerOptions[] Settings() =>
    [
        new() { PropertyNamingPolicy = JsonNamingPolicy.KebabCaseLower, DictionaryKeyPolicy = JsonNamingPolicy.CamelCase, WriteIndented = true },
        new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseUpper, Converters = { new JsonStringEnumConverter(JsonNamingPolicy.CamelCase) } },
        new() { Encoder = JavaScriptEncoder.UnsafeRelaxedJsonEscaping, IncludeFields = true },
        new() { TypeInfoResolver = new DefaultJsonTypeInfoResolver { Modifiers = { info => Sink = info.Properties.Count } }, RespectNullableAnnotations = true },
    ];

    static void Edit(JsonObject root)
    {
        JsonNode copy = root.DeepClone();
        root.Remove("Photo");
        JsonArray history = root["History"]!.AsArray();
        history.RemoveAt(0);
        history.Add(JsonValue.Create(2.5));
        Sink = (JsonNode.DeepEquals(root, copy), history[0]!["Day"]!.GetPath(), root.ContainsKey("Home"), root["Card"]!.GetValue<uint>());
        Sink = (root.Select(member => member.Value?.GetValueKind()).ToList(), history.ToString());
        using JsonDocument document = JsonDocument.Parse(copy.ToJsonString());
        JsonElement events = document.RootElement.GetProperty("History");
        Sink = (events.GetArrayLength(), events[1].TryGetProperty("Amount", out JsonElement amount), amount.GetDecimal(), events.GetRawText(), events.Clone());
        Expect(() => JsonDocument.Parse("{\"a\":tru"));
    }

    static void Expect(Func<object?> failing)
    {
        try
        {
            Sink = failing();
        }
        catch (JsonException error)
        {
            Sink = (error.Message, error.Path, error.LineNumber);
        }
    }
}
