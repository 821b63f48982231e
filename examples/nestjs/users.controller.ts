import { Body, Controller, Get, Param, ParseIntPipe, Put } from "@nestjs/common";
import { UsersService } from "./users.service.ts";

@Controller("users")
export class UsersController {
  constructor(private readonly users: UsersService) {}

  @Get(":id")
  find(@Param("id", ParseIntPipe) id: number): Promise<unknown> {
    return this.users.find(id);
  }

  @Put(":id/name")
  rename(@Param("id", ParseIntPipe) id: number, @Body("name") name: string): Promise<void> {
    return this.users.rename(id, name);
  }
}
