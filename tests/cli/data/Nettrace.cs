// Reads as much of the nettrace format as the tests need. They try it on `dotnet`'s traces too.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;

record Event(string Provider, string Name, Guid Activity, Dictionary<string, object> Fields)
{
    public override string ToString() => $"{Provider} {Name} {Activity} {string.Concat(Fields)}";
}

static class Nettrace
{
    record Field(TypeCode Type, Field[] Members, string Name);
    record Description(string Provider, string Name, Field[] Fields);

    /// <summary>Gives each event as soon as its block has come. Throws if the trace has no proper end.</summary>
    public static IEnumerable<Event> Read(Stream stream)
    {
        long position = 0;
        BinaryReader Take(int size)
        {
            var bytes = new byte[size];
            stream.ReadExactly(bytes);
            position += size;
            return new BinaryReader(new MemoryStream(bytes));
        }
        string Text(int size) => Encoding.UTF8.GetString(Take(size).ReadBytes(size));

        var descriptions = new Dictionary<int, Description>();
        Expect(Text(32) == "Nettrace\u0014\0\0\0!FastSerialization.1");
        while (Text(1) is not "\u0001" and string tag)
        {
            Expect(tag + Text(2) == "\u0005\u0005\u0001");
            Take(8);
            string type = Text(Take(4).ReadInt32());
            Expect(Text(1) == "\u0006");
            int size = type == "Trace" ? 48 : Take(4).ReadInt32();
            Take(type == "Trace" ? 0 : (int)(-position & 3));
            BinaryReader block = Take(size);
            Expect(Text(1) == "\u0006");
            if (type is not ("MetadataBlock" or "EventBlock"))
                continue;
            foreach ((int number, Guid activity, BinaryReader payload) in Records(block))
            {
                if (number == 0)
                    descriptions[payload.ReadInt32()] = Describe(payload);
                else if (descriptions[number] is var (provider, name, fields) && !provider.StartsWith("Microsoft-"))
                    yield return new Event(provider, name, activity, Values(payload, fields, []));
            }
        }
    }

    static IEnumerable<(int, Guid, BinaryReader)> Records(BinaryReader block)
    {
        (int number, int size, Guid activity) = (0, 0, Guid.Empty);
        block.BaseStream.Position = block.ReadInt16();
        while (block.BaseStream.Position < block.BaseStream.Length)
        {
            int flags = block.ReadByte();
            number = (flags & 1) != 0 ? block.Read7BitEncodedInt() : number;
            int skipped = ((flags & 2) != 0 ? 3 : 0) + int.PopCount(flags & 12) + 1;
            for (int i = 0; i < skipped; i++)
                block.Read7BitEncodedInt64();
            activity = (flags & 16) != 0 ? new Guid(block.ReadBytes(16)) : activity;
            block.ReadBytes((flags & 32) != 0 ? 16 : 0);
            size = (flags & 128) != 0 ? block.Read7BitEncodedInt() : size;
            yield return (number, activity, new BinaryReader(new MemoryStream(block.ReadBytes(size))));
        }
    }

    static Description Describe(BinaryReader reader)
    {
        (string provider, _, string name, _) = (Terminated(reader), reader.ReadInt32(), Terminated(reader), reader.ReadBytes(16));
        return new Description(provider, name, Fields(reader));
    }

    static Field[] Fields(BinaryReader reader) => [.. Enumerable.Range(0, reader.ReadInt32()).Select(_ =>
    {
        var type = (TypeCode)reader.ReadInt32();
        return new Field(type, type == TypeCode.Object ? Fields(reader) : null, Terminated(reader));
    })];

    /// <summary>Those of nested objects join the rest.</summary>
    static Dictionary<string, object> Values(BinaryReader reader, Field[] fields, Dictionary<string, object> values)
    {
        foreach (Field field in fields)
        {
            if (field.Members != null)
                Values(reader, field.Members, values);
            else
                values[field.Name] = field.Type switch
                {
                    TypeCode.String => Terminated(reader),
                    TypeCode.Int32 or TypeCode.Boolean => reader.ReadInt32(),
                    TypeCode.Int64 or TypeCode.DateTime => reader.ReadInt64(),
                    TypeCode.Single => reader.ReadSingle(),
                    TypeCode.Double => reader.ReadDouble(),
                    _ => throw new InvalidDataException($"a field of type {field.Type}"),
                };
        }
        return values;
    }

    static string Terminated(BinaryReader reader)
    {
        var text = new StringBuilder();
        while (reader.ReadUInt16() is not 0 and ushort character)
            text.Append((char)character);
        return text.ToString();
    }

    static void Expect(bool isSound)
    {
        if (!isSound)
            throw new InvalidDataException("this is not nettrace");
    }
}
