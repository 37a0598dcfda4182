apiVersion: v2
name: basket
description: Keeps the shop's baskets.
version: 0.1.0
appVersion: "2.0.1"
