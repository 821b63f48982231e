import KeyvRedis from "@keyv/redis";
import { CacheModule } from "@nestjs/cache-manager";
import { Module } from "@nestjs/common";
import { NestFactory } from "@nestjs/core";
import { UsersController } from "./users.controller.ts";
import { TokenUsersService, UsersRepository, UsersService } from "./users.service.ts";

@Module({
  imports: [CacheModule.register({ stores: [new KeyvRedis(process.env.REDIS_URL)], ttl: 300_000 })],
  controllers: [UsersController],
  providers: [
    UsersRepository,
    { provide: UsersService, useClass: process.env.CORRECTED === "true" ? TokenUsersService : UsersService },
  ],
})
class AppModule {}

const app = await NestFactory.create(AppModule);
await app.listen(3000);
