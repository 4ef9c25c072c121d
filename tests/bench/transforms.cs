// A skeleton's poses with System.Numerics: products of Matrix4x4, transformed vertices, and their rounding to pixels.
using System.Numerics;

static class Transforms
{
    static void Pose(Matrix4x4[] local, int[] parents, Matrix4x4[] world)
    {
        for (int bone = 1; bone < local.Length; bone++)
            world[bone] = local[bone] * world[parents[bone]];
    }

    static long Project(Vector3[] vertices, Matrix4x4[] world)
    {
        long digest = 0;
        for (int i = 0; i < vertices.Length; i++)
        {
            Vector3 point = Vector3.Transform(vertices[i], world[i]) * 8;
            digest = digest * 31 + (int)point.X + (int)point.Y;
        }
        return digest;
    }

    static void Main(string[] args)
    {
        const int Bones = 200;
        var rng = new Rng(args);
        // Eighths keep every product exact, so that the checksum does not depend on which multiplies are fused.
        static Vector3 Offset(Rng rng) => new Vector3(rng.Next(16), rng.Next(16), rng.Next(16)) / 8;
        var quarterTurn = new Matrix4x4(0, 1, 0, 0, -1, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1);
        Matrix4x4[] local = rng.NextArray(Bones, r => quarterTurn * Matrix4x4.CreateTranslation(Offset(r)));
        Vector3[] vertices = rng.NextArray(Bones, Offset);
        var parents = new int[Bones];
        for (int bone = 1; bone < Bones; bone++)
            parents[bone] = rng.Next(bone);
        var world = new Matrix4x4[Bones];
        Bench.Run(() =>
        {
            long checksum = 0;
            for (int frame = 0; frame < 10_000; frame++)
            {
                world[0] = Matrix4x4.CreateTranslation(frame % 100, 0, 0);
                Pose(local, parents, world);
                checksum = checksum * 31 + Project(vertices, world);
            }
            return checksum;
        });
    }
}
