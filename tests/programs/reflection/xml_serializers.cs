// The two XML serialisers generate code on dotnet, and fall back to reflection when they cannot.
using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.Serialization;
using System.Xml;
using System.Xml.Serialization;

public enum Status { Open, [XmlEnum("done")] Closed }

[DataContract]
public struct Money
{
    [DataMember, XmlAttribute] public decimal Amount;
    [DataMember, XmlAttribute] public string Currency;
}

[DataContract, KnownType(typeof(Gift)), XmlInclude(typeof(Gift))]
public class Item
{
    [DataMember] public string Name { get; set; }
    [DataMember] public Money Price { get; set; }
}

[DataContract]
public class Gift : Item
{
    [DataMember(EmitDefaultValue = false)] public string Note { get; set; }
}

[DataContract(Namespace = "urn:shop"), XmlRoot("order")]
public class Order
{
    [DataMember, XmlAttribute("id")] public int Id { get; set; }
    [DataMember] public Status Status { get; set; }
    [DataMember] public DateTime? Shipped { get; set; }
    [DataMember, XmlArrayItem("line")] public List<Item> Items { get; set; } = [];
    [DataMember] public byte[] Signature { get; set; }
    [DataMember, XmlIgnore] public Dictionary<string, Money> Fees { get; set; }
}

static class Program
{
    static void Main()
    {
        var order = new Order
        {
            Id = 7,
            Status = Status.Closed,
            Shipped = new DateTime(2020, 2, 29, 12, 0, 0, DateTimeKind.Utc),
            Items = [new Item { Name = "tea & milk", Price = new Money { Amount = 2.50m, Currency = "EUR" } }, new Gift { Name = "cup", Note = "<3" }],
            Signature = [1, 2, 3],
            Fees = new() { ["post"] = new Money { Amount = 1m, Currency = "EUR" } },
        };
        var plain = new XmlSerializer(typeof(Order));
        RoundTrip(order, plain.Serialize, plain.Deserialize);
        var contract = new DataContractSerializer(typeof(Order));
        RoundTrip(order, contract.WriteObject, contract.ReadObject);
    }

    static void RoundTrip(Order order, Action<XmlWriter, object> write, Func<XmlReader, object> read)
    {
        string Text(object value)
        {
            var text = new StringWriter();
            using (var writer = XmlWriter.Create(text, new XmlWriterSettings { Indent = true }))
                write(writer, value);
            return text.ToString();
        }
        string first = Text(order);
        Console.WriteLine(first);
        Console.WriteLine(Text(read(XmlReader.Create(new StringReader(first)))) == first);
    }
}
