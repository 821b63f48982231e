// The application's code. It knows nothing of the lab.
import { Cache, CACHE_MANAGER } from "@nestjs/cache-manager";
import { Inject, Injectable } from "@nestjs/common";
import { createPool, type RowDataPacket } from "mysql2/promise";
import { randomUUID } from "node:crypto";

@Injectable()
export class UsersRepository {
  private readonly pool = createPool(process.env.DATABASE_URL ?? "");

  async find(id: number): Promise<RowDataPacket | undefined> {
    const [rows] = await this.pool.execute<RowDataPacket[]>("SELECT id, name FROM users WHERE id = ?", [id]);
    return rows[0];
  }

  async rename(id: number, name: string): Promise<void> {
    await this.pool.execute("UPDATE users SET name = ? WHERE id = ?", [name, id]);
  }
}

/** Racy: a load that selected before the update may store its row after the delete. */
@Injectable()
export class UsersService {
  constructor(
    protected readonly users: UsersRepository,
    @Inject(CACHE_MANAGER) protected readonly cache: Cache,
  ) {}

  find(id: number): Promise<unknown> {
    return this.cache.wrap(`user:${id}`, () => this.users.find(id));
  }

  async rename(id: number, name: string): Promise<void> {
    await this.users.rename(id, name);
    await this.cache.del(`user:${id}`);
  }
}

/**
 * Corrected: `user:1` holds only a token, which names the entry. A load begins after its token was stored, and a write
 * deletes the token, so a late load stores its row where no one will look.
 */
@Injectable()
export class TokenUsersService extends UsersService {
  override async find(id: number): Promise<unknown> {
    const token = (await this.cache.get<string>(`user:${id}`)) ?? (await this.cache.set(`user:${id}`, randomUUID()));
    return this.cache.wrap(`user:${id}:${token}`, () => this.users.find(id));
  }
}
