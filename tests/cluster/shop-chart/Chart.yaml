apiVersion: v2
name: shop
description: A one-Deployment chart with the mistakes that the tests need
version: 0.1.0
