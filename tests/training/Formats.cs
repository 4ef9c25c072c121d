using System.IO.Compression;
using System.Security.Cryptography;
using System.Text;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using System.Xml;
using System.Xml.Linq;
using System.Xml.Serialization;
using System.Xml.XPath;
using static Library;

[JsonSerializable(typeof(List<Book>))]
sealed partial class Generated : JsonSerializerContext;

/// <summary>JSON: the serialiser with and without its generator, the two document models, and the reader and writer.</summary>
static class Documents
{
    public static void Run()
    {
        Conventions.Run();
        List<Book> books = Books(Rounds(300));
        JsonSerializerOptions[] settings =
        [
            JsonSerializerOptions.Default, JsonSerializerOptions.Web, Generated.Default.Options,
            new() { WriteIndented = true, DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingNull, Converters = { new JsonStringEnumConverter() } },
        ];
        foreach (JsonSerializerOptions options in settings)
        {
            foreach (Book book in books)
            {
                Sink = JsonSerializer.Deserialize<Book>(JsonSerializer.Serialize(book, options), options);
                Sink = JsonSerializer.Deserialize<Author[]>(JsonSerializer.SerializeToUtf8Bytes(book.Authors, options), options);
            }
            using var stream = new MemoryStream();
            JsonSerializer.SerializeAsync(stream, books, options).Wait();
            stream.Position = 0;
            Sink = JsonSerializer.DeserializeAsync<List<Book>>(stream, options).AsTask().Result;
        }
        foreach (Book book in books)
        {
            byte[] json = JsonSerializer.SerializeToUtf8Bytes(book, settings[book.Pages % 4 == 0 ? 3 : 0]);
            using JsonDocument document = JsonDocument.Parse(json);
            using var writer = new Utf8JsonWriter(new MemoryStream());
            document.WriteTo(writer);
            JsonElement root = document.RootElement;
            Sink = (root.GetProperty("Pages").GetInt32(), root.GetProperty("Mass").GetDouble(), root.EnumerateObject().Select(it => it.Name).ToList());
            Sink = root.GetProperty("Authors").EnumerateArray().Select(author => author.GetProperty("Name").GetString()).ToList();
            JsonNode node = JsonNode.Parse(json)!;
            node["Note"] = new JsonArray((string?)node["Title"], (int)node["Pages"]!, new JsonObject { ["lent"] = book.IsLent });
            Sink = (node.ToJsonString(), JsonSerializer.Serialize(new { book.Title, Extra = JsonSerializer.Deserialize<Dictionary<string, object>>(json) }));
            for (var reader = new Utf8JsonReader(json); reader.Read();)
                Sink = reader.TokenType == JsonTokenType.PropertyName && reader.ValueTextEquals("Fee"u8);
        }
    }
}

/// <summary>XML, in its object models and its serialiser.</summary>
public static class Markup
{
    public sealed class Card
    {
        [XmlAttribute] public int Pages { get; set; }
        public string? Title { get; set; }
        public DateTime Printed { get; set; }
        public List<string> Subjects { get; set; } = [];
    }

    public static void Run()
    {
        var serializer = new XmlSerializer(typeof(Card[]));
        foreach (Book[] books in Books(Rounds(900)).Chunk(30))
        {
            XNamespace space = books[0].IsLent ? "urn:library" : "";
            var catalogue = new XDocument(new XElement(space + "catalogue", books.Select(book => new XElement("book",
                new XAttribute("pages", book.Pages), new XAttribute("fee", book.Fee), new XElement("title", book.Title + (book.IsLent ? " & co" : "")),
                new XElement("printed", book.Printed), book.Subjects.Select(subject => new XElement("subject", subject))))));
            using var stream = new MemoryStream();
            catalogue.Save(stream);
            string text = catalogue.ToString(books[1].IsLent ? SaveOptions.None : SaveOptions.DisableFormatting);
            foreach (XElement book in XDocument.Parse(text).Descendants("book"))
                Sink = ((int)book.Attribute("pages")!, (decimal)book.Attribute("fee")!, book.Element("title")!.Value, book.Elements().Count());
            stream.Position = 0;
            using var reader = XmlReader.Create(stream);
            while (reader.Read())
                Sink = reader.NodeType == XmlNodeType.Element ? reader.GetAttribute("pages") ?? reader.LocalName : reader.Value;
            var old = new XmlDocument();
            old.LoadXml(text);
            Sink = (old.SelectNodes("//book[@pages > 500]/title")!.Count, old.OuterXml, catalogue.XPathSelectElement("//subject"));
            using var writer = new StringWriter();
            serializer.Serialize(writer, books.Select(it => new Card { Pages = it.Pages, Title = it.Title, Printed = it.Printed, Subjects = it.Subjects }).ToArray());
            Sink = serializer.Deserialize(new StringReader(writer.ToString()));
        }
    }
}

/// <summary>Files, streams, compression and hashes.</summary>
static class Files
{
    public static void Run()
    {
        DirectoryInfo folder = Directory.CreateTempSubdirectory();
        foreach (Book[] books in Books(Rounds(3000)).Chunk(50))
        {
            string path = Path.Combine(folder.FullName, Path.ChangeExtension(books[0].Number.ToString(), "txt"));
            using (StreamWriter writer = File.CreateText(path))
                Array.ForEach(books, book => writer.WriteLine($"{book.Title};{book.Pages}"));
            File.AppendAllText(path, Sentence(40));
            Sink = (File.ReadLines(path).Count(), File.ReadAllTextAsync(path).Result, File.Exists(path), new FileInfo(path).Length, Path.GetFileName(Path.GetFullPath(path)));
            var packed = new MemoryStream();
            using (var writer = new BinaryWriter(new BufferedStream(new GZipStream(packed, CompressionLevel.Fastest, leaveOpen: true))))
                Array.ForEach(books, book => { writer.Write(book.Title); writer.Write(book.Pages); writer.Write(book.Mass); });
            packed.Position = 0;
            using var reader = new BinaryReader(new GZipStream(packed, CompressionMode.Decompress));
            Array.ForEach(books, _ => Sink = (reader.ReadString(), reader.ReadInt32(), reader.ReadDouble()));
            using FileStream file = File.OpenRead(path);
            file.CopyTo(new MemoryStream());
            Sink = (SHA256.HashData(File.ReadAllBytes(path)), HMACSHA256.HashData(RandomNumberGenerator.GetBytes(16), Encoding.UTF8.GetBytes(path)));
            Sink = (Directory.EnumerateFiles(folder.FullName, "*.txt").Count(), Environment.GetEnvironmentVariable("HOME"));
        }
        folder.Delete(recursive: true);
    }
}
